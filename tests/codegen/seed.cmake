# RapidCheck takes its seed and its number of cases from the environment.
set(ENV{RC_PARAMS} "seed=1 max_success=2000")
