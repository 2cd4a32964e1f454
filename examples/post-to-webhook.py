#!/usr/bin/python3
"""A hook for `corescope record --on-spike`: posts the spike's JSON to the URL in CORESCOPE_WEBHOOK.

The URL comes from the environment, since it is often a secret and any user can read a program's arguments."""

import http.client
import json
import os
import sys
import urllib.request

spike = json.load(sys.stdin)
# Chat servers show this key.
spike["text"] = f"{spike['host']}: {spike['summary']}"
url = os.environ.get("CORESCOPE_WEBHOOK", "")
if not url.startswith(("http://", "https://")):
    sys.exit("post-to-webhook: set CORESCOPE_WEBHOOK to an http or https URL")
try:
    request = urllib.request.Request(url, json.dumps(spike).encode(), {"Content-Type": "application/json"})
    urllib.request.urlopen(request, timeout=20).close()
except OSError as error:
    sys.exit(f"post-to-webhook: {error}")
except (ValueError, http.client.HTTPException) as error:
    # Their messages repeat the URL.
    sys.exit(f"post-to-webhook: {type(error).__name__}; check CORESCOPE_WEBHOOK")
