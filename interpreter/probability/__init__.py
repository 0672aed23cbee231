"""The back end that gives exact odds.

`solver` runs `walker` over the core until little enough is unresolved. The walker asks `demand` how far
each value is read (a `Need`), so that rolls which nothing can tell apart are counted as one, and hands
dice to `pools`, which picks a closed algorithm (`sums`, `keeping`, `ranks`) wherever one fits.
"""
