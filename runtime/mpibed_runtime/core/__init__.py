"""What every framework works with: datatypes, operations, requests, groups, info and communicators."""
