"""`medsway audit --verify`: does every stored result follow from the stored replies?"""
