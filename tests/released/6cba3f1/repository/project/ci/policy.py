"""Use it so:

import example
"""
import json; import late
import hosts
