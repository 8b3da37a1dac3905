package sport

import "strconv"

// Competition describes a sport's leagues.
type Competition struct {
	Noun, Type       string // "Open" gives "Ashmere Open"; Type is OpenBook's competitionType
	Stage, StageType string
	// Entrant names a participant, counted from 0. No two of a sport's have the same name.
	Entrant func(number int) string
}

// Names are put together from parts. A few have an accent or an apostrophe, as a real feed's do.
var (
	placeStarts = [...]string{
		"Ash", "Bram", "Cald", "Dun", "Elm", "Fen", "Glen", "Harrow", "Ivel", "Kest", "Lang", "Marl",
		"Nether", "Oak", "Pen", "Quen", "Raven", "Sel", "Thorn", "Ulver", "Yar", "King's Wex", "Château Bel",
	}
	placeEnds  = [...]string{"mere", "stow", "haven", "combe", "wick", "holt", "bourne", "march", "garth"}
	horseFirst = [...]string{
		"Silver", "Midnight", "Northern", "Velvet", "Distant", "Copper", "Restless", "Winter",
		"Gallant", "Hidden", "Scarlet", "Quiet", "Amber", "Roving", "Sailor's", "Café",
	}
	horseLast = [...]string{
		"Tempest", "Lantern", "Promise", "Echo", "Harbour", "Anthem", "Thistle", "Verdict", "Meadow", "Rumour", "Compass", "Ember", "Parade",
	}
)

// Place is one of 207 made-up towns.
func Place(number int) string {
	return placeStarts[number%len(placeStarts)] + placeEnds[number%len(placeEnds)]
}

// Clubs names teams by a town and one of the words.
func Clubs(words ...string) func(int) string {
	return func(number int) string { return Place(number) + " " + words[number%len(words)] }
}

// Horse is one of 208 names.
func Horse(number int) string {
	return horseFirst[number%len(horseFirst)] + " " + horseLast[number%len(horseLast)]
}

// Person is only numbered, so that no price is ever about someone real.
func Person(number int) string { return "Player " + strconv.Itoa(number+1) }
