// Package manual follows the README and the pages under docs/ as a reader would, with the real programs.
// "Examples in the manual" in docs/testing.md says how each kind of block is tested.
package manual
