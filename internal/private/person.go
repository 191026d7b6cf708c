package private

import "cmp"

// Person is how a caller is shown to people. It is for display alone, and the history keeps the caller's own name.
type Person struct {
	Name  string `json:"name"`
	Email string `json:"email"` // or another name that the person signs in with
}

// Update returns p with those fields of newer that are not empty.
func (p Person) Update(newer Person) Person {
	return Person{Name: cmp.Or(newer.Name, p.Name), Email: cmp.Or(newer.Email, p.Email)}
}
