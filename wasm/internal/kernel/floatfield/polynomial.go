package floatfield

import (
	"maps"
	"math/big"
)

// An unknown is an input's limb or a rounding error, numbered from 1.
type unknown int

// A term is a product of two unknowns, the smaller first. Zero stands for a factor that is not there.
type term [2]unknown

// A polynomial gives a value exactly. Plain intervals would forget that h - (a·b + h) cancels a·b.
type polynomial map[term]*big.Rat

func number(n float64) polynomial { return polynomial{{}: new(big.Rat).SetFloat64(n)} }

func variable(u unknown) polynomial { return polynomial{{0, u}: big.NewRat(1, 1)} }

func (p polynomial) addTerm(t term, coefficient *big.Rat) {
	if old, ok := p[t]; ok {
		coefficient = new(big.Rat).Add(old, coefficient)
	}
	if p[t] = coefficient; coefficient.Sign() == 0 {
		delete(p, t)
	}
}

func (p polynomial) plus(q polynomial) polynomial {
	sum := polynomial{}
	maps.Copy(sum, p)
	for t, coefficient := range q {
		sum.addTerm(t, coefficient)
	}
	return sum
}

func (p polynomial) minus(q polynomial) polynomial { return p.plus(q.times(number(-1))) }

func (p polynomial) times(q polynomial) polynomial {
	product := polynomial{}
	for s, a := range p {
		for t, b := range q {
			if s[0] != 0 && t[1] != 0 || t[0] != 0 && s[1] != 0 {
				panic("floatfield: a routine multiplies three unknowns")
			}
			u, v := s[1]+t[0], t[1]+s[0]
			product.addTerm(term{min(u, v), max(u, v)}, new(big.Rat).Mul(a, b))
		}
	}
	return product
}

// interval bounds the polynomial, given each unknown's largest magnitude. largest[0] is 1.
func (p polynomial) interval(largest []*big.Rat) (low, high *big.Rat) {
	centre, radius := new(big.Rat), new(big.Rat)
	for t, coefficient := range p {
		if t == (term{}) {
			centre = coefficient
			continue
		}
		most := new(big.Rat).Abs(coefficient)
		radius.Add(radius, most.Mul(most.Mul(most, largest[t[0]]), largest[t[1]]))
	}
	return new(big.Rat).Sub(centre, radius), new(big.Rat).Add(centre, radius)
}

var prime = new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 255), big.NewInt(19))

// vanishes reports whether the polynomial is 0 modulo p. Every denominator is a power of two, which has an inverse there.
func (p polynomial) vanishes() bool {
	for _, coefficient := range p {
		if new(big.Int).Mod(coefficient.Num(), prime).Sign() != 0 {
			return false
		}
	}
	return true
}
