package sampled

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"loadcast/operators/internal/catalog"
	"loadcast/operators/model"
)

// methods lists the family's models.
var methods = catalog.Table[model.Model, Settings]{
	{Name: "auto", Version: 1, New: newAuto},
	{Name: "last", Version: 1, New: newLast},
	{Name: "mean", Version: 1, New: newMean, Reads: []string{"window"}},
	{Name: "median", Version: 1, New: newMedian, Reads: []string{"window"}},
	{Name: "ema", Version: 1, New: newEMA, Reads: []string{"alpha"}},
	{Name: "tcbm", Version: 1, New: newTCBM, Reads: []string{"tcbm"}},
	{Name: "fractal", Version: 1, New: newFractal, Reads: []string{"fractal"}},
	{Name: "ar", Version: 1, New: newAR, Reads: []string{"ar_order"}},
	{Name: "homeostatic", Version: 1, New: newHomeostatic, Reads: []string{"window", "alpha"}},
	{Name: "tendency", Version: 1, New: newTendency, Reads: []string{"alpha"}},
	{Name: "nws", Version: 1, New: newNWS},
}

// Models returns the names of the built-in methods.
func Models() []string { return methods.Names() }

// Settings chooses and tunes the model of one kind of series. auto has nothing to tune.
type Settings struct {
	Model   string          `yaml:"model" help:"Forecasting method: auto, last, mean, median, ema, tcbm, fractal, ar, homeostatic, tendency or nws."`
	Window  int             `yaml:"window" min:"1" max:"4096" help:"Samples in the sliding window of mean, median and homeostatic."`
	Alpha   float64         `yaml:"alpha" min:"0.001" max:"1" help:"Weight of the newest sample in ema, and of the newest move in homeostatic and tendency."`
	AROrder int             `yaml:"ar_order" min:"1" max:"64" help:"Lags that ar regresses on."`
	TCBM    TCBMSettings    `yaml:"tcbm"`
	Fractal FractalSettings `yaml:"fractal"`
	// Custom holds a program's own methods, which Model may then name.
	Custom []model.Method
}

// TCBMSettings tunes the case base.
type TCBMSettings struct {
	Inputs        int     `yaml:"inputs" min:"1" max:"16" help:"Most inputs that the case base selects."`
	Lags          int     `yaml:"lags" min:"1" max:"32" help:"Past values of each series that are candidate inputs."`
	Neighbours    bool    `yaml:"neighbours" help:"Also offer the past values of other series with the same key and measure. Only CPU series have neighbours."`
	Tolerance     float64 `yaml:"tolerance" min:"0.001" max:"1" help:"Acceptable error as a share of the output range; it sets the mesh."`
	WarmUp        int     `yaml:"warm_up" min:"32" max:"8192" help:"Examples from which inputs and mesh are chosen."`
	MaxCases      int     `yaml:"max_cases" min:"1" max:"16384" help:"Most cases kept; the one unused for longest makes room."`
	MaxCount      int     `yaml:"max_count" min:"0" help:"Cap on a case's count of observations, so that old cases can change; 0 gives the exact running mean."`
	Limit         float64 `yaml:"limit" min:"0" help:"Training values above this are clipped to it; 0 for no limit."`
	LimitQuantile float64 `yaml:"limit_quantile" min:"0.5" max:"1" help:"Training values above this quantile of the warm-up are clipped to it; 1 for no limit."`
	Learn         bool    `yaml:"learn" help:"Keep revising, adding and rebuilding cases after the warm-up."`
}

// FractalSettings tunes fractal interpolation.
type FractalSettings struct {
	Weights []float64 `yaml:"weights" help:"Weight of each scale, finest first: one to eight numbers that add up to 1."`
	Points  int       `yaml:"points" min:"3" max:"32" help:"Points in a window."`
	Windows int       `yaml:"windows" min:"1" max:"32" help:"Windows whose maps are averaged at each scale."`
	Learn   bool      `yaml:"learn" help:"Learn the weights online, starting from the given ones."`
}

// Defaults returns the default settings, which are the papers' where they give any.
func Defaults() Settings {
	return Settings{
		Model: "auto", Window: 10, Alpha: 0.3, AROrder: 16,
		TCBM: TCBMSettings{
			Inputs: 15, Lags: 10, Neighbours: true, Tolerance: 0.05, WarmUp: 200, MaxCases: 1024, LimitQuantile: 1, Learn: true,
		},
		Fractal: FractalSettings{Weights: []float64{0.5, 0.25, 0.125, 0.125}, Points: 6, Windows: 6},
	}
}

// Models returns the names that Model may have.
func (s *Settings) Models() []string {
	names := Models()
	for _, m := range s.Custom {
		names = append(names, m.Name)
	}
	return names
}

func (s *Settings) isAuto() bool { return s.Model == "auto" }

// method returns the method that Model names. The settings must be valid.
func (s *Settings) method() model.Method {
	if m := methods.Find(s.Model); m != nil {
		return model.Method{Name: m.Name, Version: m.Version, New: func() model.Model { return m.New(s) }}
	}
	return s.Custom[slices.IndexFunc(s.Custom, func(m model.Method) bool { return m.Name == s.Model })]
}

// Check returns what is wrong with each faulty key, beyond what the field tags say.
func (s *Settings) Check() map[string]string {
	taken := append(Models(), intervalPart, horizonsPart, scalePart)
	for _, m := range s.Custom {
		if err := m.Validate(); err != nil {
			return map[string]string{"model": err.Error()}
		}
		if slices.Contains(taken, m.Name) {
			return map[string]string{"model": fmt.Sprintf("the name %q is taken; give the method another", m.Name)}
		}
		taken = append(taken, m.Name)
	}
	return catalog.CheckName(s.Model, s.Models())
}

// Fingerprint returns the settings that saved state depends on, by key. The settings must be valid.
func (s *Settings) Fingerprint() map[string]string {
	values := map[string]string{}
	maps.Copy(values, s.method().Settings)
	maps.Copy(values, methods.Fingerprint(s.Model, s))
	return values
}

// Check returns what is wrong with each faulty key.
func (s *FractalSettings) Check() map[string]string {
	if len(s.Weights) > maxScales || !(math.Abs(floats.Sum(s.Weights)-1) < 1e-6) || slices.Min(s.Weights) < 0 {
		return map[string]string{"weights": fmt.Sprintf("use 1 to %d numbers, none negative, that add up to 1", maxScales)}
	}
	return nil
}

// UsesNeighbours reports whether the model reads Sample.Neighbours.
func (s *Settings) UsesNeighbours() bool { return s.Model == "tcbm" && s.TCBM.Neighbours }
