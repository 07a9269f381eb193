package lake

const (
	// nearby is how many neighbours a survey tries one by one, before its steps start to grow.
	nearby = 32
	// farthest is how many ledgers away a survey looks: twenty years' worth.
	farthest = 1 << 27
)

// direction is the side of an index that a survey looks at.
type direction int64

const (
	upwards   direction = +1
	downwards direction = -1
)

// fineness makes each step of a survey one part in so many of the distance that it has come.
type fineness int64

const (
	coarse fineness = 4  // about 100 probes
	fine   fineness = 50 // about 750 probes
)

// survey lists objects on one side of an index: the nearby ones, and then ones that lie ever further apart.
// So past a gap, it hits any run of objects that is at least one step long.
func (l layout) survey(from int64, side direction, parts fineness) []int64 {
	var indexes []int64
	maxDistance := max(nearby, l.index(farthest))
	distance := int64(1)
	for distance <= maxDistance {
		indexes = append(indexes, from+int64(side)*distance)
		if distance < nearby {
			distance++
		} else {
			distance += max(1, distance/int64(parts))
		}
	}
	return indexes
}
