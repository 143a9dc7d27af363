"""The guideline editor. It makes pairs of excerpts: an authentic one, and a sham with one edit.

`reading` finds the rules of a guide that apply to a patient, `editing` changes one of them, and
`sets` gathers the pairs and checks them.
"""
