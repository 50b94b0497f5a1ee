def report(r): return ""
