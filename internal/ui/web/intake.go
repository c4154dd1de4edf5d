package web

// Intake is where senders of OTLP reach the collector. The template "ways-in" shows it.
type Intake struct {
	URL              string
	GRPC, NeedsToken bool
}

func (s *Site) intake() *Intake {
	if s.Intake == nil {
		return nil
	}
	return s.Intake()
}
