package conformance

var BuiltIn = builtIn
