from aeroact.stages import run_stage

run_stage("features")
