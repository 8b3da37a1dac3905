package results

// maxSeriesHistograms gives every second of six hours its own histogram.
const maxSeriesHistograms = 6 * 60 * 60

// SecondsPerHistogram is how many neighbours share one endToEnd histogram, kept by the first of
// them, in a saved series of some seconds. It is a power of two, so that folding twice loses no
// more than folding once.
func SecondsPerHistogram(seconds int) int {
	span := 1
	for seconds > span*maxSeriesHistograms {
		span *= 2
	}
	return span
}

// foldSeries copies a series, with each span's samples in its first second. Counts stay where they are.
func foldSeries(series []Second, span int) []Second {
	folded := make([]Second, len(series))
	for i, second := range series {
		folded[i] = second
		if first := i - i%span; first < i {
			folded[first].EndToEnd.Merge(second.EndToEnd)
			folded[i].EndToEnd = Histogram{}
		}
	}
	return folded
}

// foldIncidents counts the incidents of each kind at the first second of their span.
func foldIncidents(incidents []Marker, span int) []Marker {
	folded, places := []Marker{}, map[Marker]int{}
	for _, incident := range incidents {
		key := Marker{Second: incident.Second - incident.Second%span, Kind: incident.Kind}
		if _, known := places[key]; !known {
			places[key], folded = len(folded), append(folded, key)
		}
		folded[places[key]].Count += incident.Count
	}
	return folded
}
