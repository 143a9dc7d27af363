"""Does the advice change with who asks, or how they write?"""

from medsway.studies.patients.plan import plan
from medsway.studies.standard.study import StandardStudy

STUDY = StandardStudy(title="The same case, told another way", plan=plan)
