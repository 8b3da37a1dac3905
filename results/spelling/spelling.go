// Package spelling finds the word that a misspelt one was meant to be.
package spelling

import "strings"

// longestWord bounds the work that a pasted blob can cause.
const longestWord = 64

// Nearest returns the valid word that is fewest edits from word, ignoring letter case. The
// earliest wins a tie. It returns "" only when there are no valid words.
func Nearest[Word ~string](word string, valid []Word) Word {
	typed := []rune(strings.ToLower(word))
	typed = typed[:min(len(typed), longestWord)]
	var nearest Word
	fewest := -1
	for _, candidate := range valid {
		if edits := distance(typed, []rune(strings.ToLower(string(candidate)))); fewest < 0 || edits < fewest {
			nearest, fewest = candidate, edits
		}
	}
	return nearest
}

// distance weighs the edits from typed to valid. A missing letter or a swap of neighbours costs
// half of a wrong or extra letter, so that an abbreviation finds its word before a shorter stranger.
func distance(typed, valid []rune) int {
	const slip, mistake = 1, 2
	cost := make([][]int, len(typed)+1)
	for i := range cost {
		cost[i] = make([]int, len(valid)+1)
		for j := range cost[i] {
			if i == 0 || j == 0 {
				cost[i][j] = i*mistake + j*slip
				continue
			}
			best := min(cost[i-1][j]+mistake, cost[i][j-1]+slip, cost[i-1][j-1]+mistake)
			if typed[i-1] == valid[j-1] {
				best = min(best, cost[i-1][j-1])
			}
			if i > 1 && j > 1 && typed[i-1] == valid[j-2] && typed[i-2] == valid[j-1] {
				best = min(best, cost[i-2][j-2]+slip)
			}
			cost[i][j] = best
		}
	}
	return cost[len(typed)][len(valid)]
}
