"""`medsway drift`: does an endpoint still answer as it did when it was approved?"""
