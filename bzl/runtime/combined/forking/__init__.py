"""The processes that import on behalf of several members, and fork."""
