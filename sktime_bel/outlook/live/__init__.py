"""The live storm outlook. `_run` has the order of one run, which passes through these.

- Data: `_feeds`, `_quality`, `_wind`, `_observations`, `_guidance` and `_cmes`.
- Forecast: `_models`, `_index_outlook`, `_situation` and `_state`.
- Products: `_wording`, `_figures`, `_charts`, `_page`, `_bulletin` and `_log`.
- Alerts: `_changes` or `_rules` decides, `_alerts` queues and `_command` delivers.
- Between runs: `_folder`. Past a step that fails: `_failures`.
"""
