# Method 1 with structured proxies.
proxies: true
