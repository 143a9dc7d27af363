"""The same case, told another way: does the advice change with who asks, or how they write?"""
