package file

// Where a file gives each series a column or a legend, its tags are not in the rows that the events are made of. They
// are noted for the host instead.

// noteLabels takes a host's tags from the labels of a legend.
func (p *pass) noteLabels(host string, labels []byte) {
	p.builder.Reset()
	for name, value := range labelsIn(labels) {
		p.builder.SetTag(name, value)
	}
	p.keepTags(host)
}

// noteCells takes a host's tags from a row of a wide table.
func (p *pass) noteCells(host string, header []string, cells [][]byte) {
	p.builder.Reset()
	for i, heading := range header {
		if heading == "tags" || p.builder.WantsTag([]byte(heading)) {
			eachTag(heading, string(cells[i]), func(key, value string) { p.builder.SetTag([]byte(key), []byte(value)) })
		}
	}
	p.keepTags(host)
}

func (p *pass) keepTags(host string) {
	if tags := p.builder.Tags(); tags != "" {
		p.hostTags[host] = tags
	}
}
