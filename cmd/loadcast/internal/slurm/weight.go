// Package slurm steers the weights of a Slurm cluster's nodes by their forecast load. Among the nodes that fit a job,
// Slurm takes those of the lowest weight.
//
// A steered weight is
//
//	3,000,000,000 + 10 × the site's weight + the node's bucket
//
// where the bucket runs from 1 (quiet) to 5 (busy). The site's order therefore comes first, and the forecast breaks its
// ties. The weight itself is all the state there is: any process can tell a steered weight from one that slurm.conf or
// an administrator has set, and can recover the site's.
package slurm

import "fmt"

const (
	steeredBase   = 3_000_000_000
	maxSiteWeight = 99_999_999

	// buckets divide a node's capacity evenly. They are few, since each distinct weight costs Slurm's scheduler time.
	buckets = 5
	// neutral is the bucket of a node with no fresh forecast.
	neutral = 3
	// hysteresis is the share of capacity by which a forecast must pass the edge of a node's bucket to move the node.
	hysteresis = 0.05
)

// join returns the steered weight.
func join(site uint32, bucket int) uint32 { return steeredBase + 10*site + uint32(bucket) }

// split undoes join. Any other weight is the site's own, and has bucket 0.
func split(weight uint32) (site uint32, bucket int) {
	bucket = int(weight % 10)
	if weight < steeredBase || weight > join(maxSiteWeight, buckets) || bucket < 1 || bucket > buckets {
		return weight, 0
	}
	return (weight - steeredBase) / 10, bucket
}

// bucketOf returns the bucket for a share of capacity, given the node's current bucket or 0.
func bucketOf(share float64, current int) int {
	share = min(max(share, 0), 1)
	low, high := float64(current-1)/buckets, float64(current)/buckets
	if current != 0 && low-hysteresis <= share && share <= high+hysteresis {
		return current
	}
	return min(int(share*buckets)+1, buckets)
}

// Target is the weight that a node should have, and why.
type Target struct {
	Node
	// Site is the site's own weight for the node.
	Site uint32
	// Share is the forecast load as a fraction of capacity, or nil if it is unknown.
	Share *float64
	Want  uint32
}

// siteTargets gives each node the site's weight.
func siteTargets(nodes []Node) []Target {
	targets := make([]Target, len(nodes))
	for i, node := range nodes {
		site, _ := split(node.Weight)
		targets[i] = Target{Node: node, Site: site, Want: site}
	}
	return targets
}

// plan steers all nodes or none, since a node left at the site's weight would come before every steered one. It steers
// none if none has a forecast, or if it returns an error.
func plan(nodes []Node, known forecasts) ([]Target, error) {
	targets := siteTargets(nodes)
	for _, t := range targets {
		if t.Site > maxSiteWeight {
			return targets, fmt.Errorf("node %s has the weight %d; only weights up to %d can be steered", t.Name, t.Site, maxSiteWeight)
		}
	}
	for i := range targets {
		targets[i].Share = known.share(targets[i].Node)
	}
	if countKnown(targets) == 0 {
		return targets, nil
	}
	for i, t := range targets {
		bucket := neutral
		if t.Share != nil {
			_, current := split(t.Weight)
			bucket = bucketOf(*t.Share, current)
		}
		targets[i].Want = join(t.Site, bucket)
	}
	return targets, nil
}

func countKnown(targets []Target) (known int) {
	for _, t := range targets {
		if t.Share != nil {
			known++
		}
	}
	return known
}
