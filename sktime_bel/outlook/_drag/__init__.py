"""A space-weather file for orbit propagators, with our forecasts in place of the publisher's.

- `record`, `running_day`: what is known
- `levels`: paths of the flux's 13-month mean, which `cycles` shapes as real cycles
- `activity`: Ap's yearly level along each such path
- `runs`: real days on top of those levels
- `futures`: the forecasters' first 45 days, joined to those later ones
- `rows`, `layout`, `product`, `figure`: the columns, the two layouts, the files and the picture
"""
