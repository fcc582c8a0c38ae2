from klueflow.tasks.mrc.analysis import MrcAnalysis

ANALYSIS = MrcAnalysis
