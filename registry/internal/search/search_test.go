package search

func mcpTool(server, name, description string) Source {
	return Source{Name: server + "." + name, Alias: server + "__" + name, Description: description, BlockTypes: []string{name}}
}

func indexOf(sources []Source) *Index {
	documents := make([]*Document, len(sources))
	for i, s := range sources {
		documents[i] = Analyse(s)
	}
	return NewIndex(documents)
}
