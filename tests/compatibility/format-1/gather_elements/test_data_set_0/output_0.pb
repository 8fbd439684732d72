2éééaa2aaaaaa2
ééééaa