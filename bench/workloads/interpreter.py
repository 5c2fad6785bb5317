"""Keeps many parts of CPython busy. usage: python3.11 interpreter.py ROUNDS"""
import ast
import collections
import decimal
import difflib
import inspect
import json
import pickle
import re
import sys
import textwrap
import zlib

MODULES = (ast, collections, difflib, inspect, json.decoder, pickle, textwrap)
for round_number in range(int(sys.argv[1])):
    source = inspect.getsource(MODULES[round_number % len(MODULES)])
    tree = ast.parse(source)
    compile(tree, "workload", "exec")
    words = collections.Counter(re.findall(r"\w+", ast.unparse(tree)))
    text = json.dumps(pickle.loads(pickle.dumps(words.most_common())), indent=1)
    zlib.compress(textwrap.fill(text[:20000]).encode())
    lines = source.splitlines()[:400]
    sum(1 for _ in difflib.unified_diff(lines, sorted(lines)))
    sum(decimal.Decimal(count).sqrt() for _, count in json.loads(text)[:300])
