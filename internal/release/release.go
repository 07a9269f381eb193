// Package release holds the one version of the module, the command and the npm package.
package release

import "strconv"

// Number is the version as the module's version export gives it: three decimal digits each for
// the major, minor and patch numbers. js/src/engine/release.ts and package.json repeat it.
const Number = 3_000

// Name writes such a number as a version, like 0.2.0.
func Name(number uint32) string {
	n := int(number)
	return strconv.Itoa(n/1_000_000) + "." + strconv.Itoa(n/1000%1000) + "." + strconv.Itoa(n%1000)
}
