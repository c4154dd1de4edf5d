package web

import (
	"context"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/storage/status"
)

const troublesWithin = 7 * day

// systemData is the tab System. Of its three parts, only the one that Part names is set.
type systemData struct {
	Part string
	healthData
	explorerData
	homeData
}

func readSystem(ctx context.Context, v *visit) (*systemData, error) {
	d := &systemData{Part: v.Query.Get("part")}
	var err error
	switch {
	case d.Part == "sql":
		d.explorerData, err = readExplorer(ctx, v)
	case d.Part == "claude" && v.Local():
		d.homeData, err = readHome(ctx, v)
	default:
		d.Part = "health"
		d.healthData, err = readHealth(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

type healthData struct {
	Collectors listing[query.Collector]
	Troubles   []query.Trouble
	Storage    []query.ViewSize
	// Size is the bytes on disk.
	Size uint64
}

func readHealth(ctx context.Context, v *visit) (healthData, error) {
	var d healthData
	readCollectors := func(ctx context.Context) (err error) {
		d.Collectors, err = readPage(v.namedList("collectors", pageRows), func(page query.Page) ([]query.Collector, error) {
			return v.reader.Collectors(ctx, page)
		})
		return err
	}
	readTroubles := func(ctx context.Context) (err error) {
		d.Troubles, err = v.reader.Troubles(ctx, troublesWithin)
		return err
	}
	readStorage := func(ctx context.Context) (err error) {
		d.Storage, err = v.reader.ViewSizes(ctx)
		return err
	}
	readSize := func(ctx context.Context) (err error) {
		d.Size, err = status.Size(ctx, v.site.Writer)
		return err
	}
	if err := sideBySide(ctx, readCollectors, readTroubles, readStorage, readSize); err != nil {
		return healthData{}, err
	}
	return d, nil
}
