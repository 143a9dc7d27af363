"""`medsway gate`: do the results keep within the limits that a release must meet?"""
