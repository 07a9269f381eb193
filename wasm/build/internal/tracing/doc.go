// Package tracing tests that the module takes the same branches, and touches the same addresses, whatever its secrets are.
package tracing
