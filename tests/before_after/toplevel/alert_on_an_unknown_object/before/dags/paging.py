import oncall

pager = oncall.Pager()
