// Package list stands in for the functions of package slices whose code is too large for the module.
package list

// Insert is slices.Insert for one value.
func Insert[T any](list []T, at int, value T) []T {
	list = append(list, value)
	copy(list[at+1:], list[at:])
	list[at] = value
	return list
}

// Sort is a heapsort, so it is not stable.
func Sort[T any](list []T, less func(a, b *T) bool) {
	// First the heap is built, from its last parent up. Then its top goes to the end, again and again.
	for start, end := len(list)/2, len(list); end > 1; {
		if start > 0 {
			start--
		} else {
			end--
			list[0], list[end] = list[end], list[0]
		}
		for parent, child := start, 2*start+1; child < end; parent, child = child, 2*child+1 {
			if child+1 < end && less(&list[child], &list[child+1]) {
				child++
			}
			if !less(&list[parent], &list[child]) {
				break
			}
			list[parent], list[child] = list[child], list[parent]
		}
	}
}
