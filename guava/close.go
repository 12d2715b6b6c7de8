package guava

// Close does nothing and returns nil, since the collector frees the filter. With
// it, a Filter has the same calls as Bloomline's own filters and readers.
func (f *Filter[K]) Close() error { return nil }
