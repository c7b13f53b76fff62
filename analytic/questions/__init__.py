"""What can be asked of a posterior: plans, predictions, sequences and sensitivity.

Start at the module that is named for the public function: `plan`, `plan_size` for `sample_size`,
`sequence`, `sensitivity`, `power_scaling` for a model's, `prior_predictive`, and `hypotheses` for
`bayes_rule`.
"""
