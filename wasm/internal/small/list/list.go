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
	start := len(list) / 2
	end := len(list)
	for end > 1 {
		if start > 0 {
			start--
		} else {
			end--
			list[0], list[end] = list[end], list[0]
		}
		// The item at start sinks until neither of its children is greater.
		parent := start
		for child := 2*parent + 1; child < end; child = 2*parent + 1 {
			if child+1 < end && less(&list[child], &list[child+1]) {
				child++
			}
			if !less(&list[parent], &list[child]) {
				break
			}
			list[parent], list[child] = list[child], list[parent]
			parent = child
		}
	}
}
