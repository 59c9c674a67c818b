package file

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"loadcast/sources/decode"
)

// twoSeries repeats a line for eight minutes and two labels. Its arguments are the time, the label and the value.
func twoSeries(header, line string, secondsApart int) string {
	for i := range 16 {
		header += fmt.Sprintf(line, 1798188000+i/2*60+i%2*secondsApart, i%2, i) + "\n"
	}
	return header
}

func TestEveryFormatNamesTheLabelThatSeparatesSeries(t *testing.T) {
	const series = `{"metric":{"__name__":"node_load1","instance":"a:9100","site":"s%d"},"values":[[60,"%d"],[120,"%d"],[180,"15"]]}`
	for name, c := range map[string]struct{ kind, text string }{
		"JSON Lines":      {"", twoSeries("", `{"time":%d,"host":"a","site":"s%d","load":%d}`, 0)},
		"nested, in turn": {"", twoSeries("", `{"time": %d, "host": "a", "labels": {"site": "s%d"}, "load": %d}`, 4)},
		"a JSON array":    {"", twoSeries("[\n", `{"time":%d,"host":"a","site":"s%d","load":%d},`, 0) + "]"},
		"line protocol":   {"", twoSeries("", "system,host=a,site=s%[2]d load1=%[3]d %[1]d000000000", 1)},
		"Prometheus text": {"", twoSeries("", `node_load1{instance="a:9100",site="s%[2]d"} %[3]d %[1]d000`, 1)},
		"query_range":     {"", `{"data":{"resultType":"matrix","result":[` + fmt.Sprintf(series+","+series, 0, 1, 2, 1, 3, 4) + "]}}"},
		"InfluxDB 2":      {"", twoSeries("_time,site,_value,_field,_measurement,host\n", "%d,s%d,%d,load1,system,a", 0)},
		"InfluxDB 1":      {"metric", twoSeries("name,time,site,host,watts\n", "ipmi,%d,s%d,a,%d", 0)},
		"a wide table":    {"metric", twoSeries("time,site,host,watts\n", "%d,s%d,a,%d", 1)},
	} {
		given := func(columns ...string) Options { return Options{Kind: c.kind, Columns: columns} }
		cases := []readingCase{
			{name, c.text, given(), `error: |column "site"`},
			{name + " as the host", c.text, given("host=site"), " s0 | s1 |value=15"},
			{name + " as the device", c.text, given("device=site"), `a device="s0"|a device="s1"`},
			{name + " as the measure", c.text, given("measure=site"), "s0 value=|s1 value="},
			{name + " merged", c.text, given("-=site"), "value=15|skipped 0"},
		}
		if c.kind == "metric" {
			cases = cases[:3:3]
		}
		if name == "InfluxDB 1" { // its tags of text name the device by themselves
			cases = cases[1:]
		}
		checkReadings(t, cases)
	}
}

func TestOtherColumnsThatSeparateSeries(t *testing.T) {
	var many strings.Builder
	for i := range 2 * 1500 {
		fmt.Fprintf(&many, "%d,v%d,%d\n", 60+i/1500, i%1500, i)
	}
	a, metric := Options{Host: "a"}, Options{Kind: "metric"}
	checkReadings(t, []readingCase{
		{"thousands of names", "time,vm,load\n" + many.String(), a, `error: |column "vm"`},
		{"numbers in turn", twoSeries("time,vm_id,load\n", "%d,%d,%d", 1), a, `error: |column "vm_id"`},
		{"a numbered tag", twoSeries("name,time,psu,watts,host\n", "ipmi,%d,%d,%d,a", 0), metric, `error: |column "psu"`},
		{"that as the device", twoSeries("name,time,psu,watts,host\n", "ipmi,%d,%d,%d,a", 0),
			Options{Kind: "metric", Columns: []string{"device=psu"}}, `device="1" measure=watts value=15`},
		{"a GPU that two pods share", twoSeries("", `DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="a",pod="p%[2]d"} 7 %[1]d000`, 0), a, "used 16,"},
		{"a mapped value, twice a second", twoSeries("", `{"time":%d,"avg":%[2]d}`, 0),
			Options{Host: "a", Input: decode.Settings{Mappings: []decode.Mapping{{Field: "avg", Kind: "cpu"}}}}, "used 16,"},
		{"InfluxDB's columns of text", "name: system\ntags: host=a\ntime load1\n10 1\n\nname: system\ntags: host=b\ntime load1\n10 2\n", a, "error: |-format csv"},
	})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "time", Type: arrow.PrimitiveTypes.Int64}, {Name: "vm", Type: arrow.PrimitiveTypes.Int64}, {Name: "load", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	rows := strings.TrimSuffix(twoSeries("[", `{"time":%d,"vm":%d,"load":%d},`, 0), ",\n") + "]"
	for format, content := range columnarFilesOf(t, schema, rows) {
		checkReadings(t, []readingCase{{format, content, a, `error: |column "vm"`}})
	}
}

func TestLegends(t *testing.T) {
	cpu, gpu, metric := Options{Kind: "cpu"}, Options{Kind: "gpu"}, Options{Kind: "metric"}
	wide := func(legends ...string) string {
		return `Time,"` + strings.ReplaceAll(strings.Join(legends, "\n"), "\n", `","`) + "\"\n10" + ",1,2"[:2*len(legends)]
	}
	checkReadings(t, []readingCase{
		{"GPUs", wide("{Hostname=a, gpu=0}", "{Hostname=a, gpu=1}"), gpu, `a device="0" value=1|a device="1" value=2`},
		{"GPUs as rows", "Series;Time;Value\n{host=a,gpu=3};10;1\nb;10;2\n", gpu, `a device="3" value=1|b device="0" value=2`},
		{"a pod", wide("{Hostname=dcgm-exporter-x7k2p, node=a}"), gpu, `gpu a device="0"`},
		{"a MIG instance", wide("DCGM_FI_DEV_GPU_UTIL{Hostname=a, gpu=0, GPU_I_ID=1}"), gpu, "error: |GR_ENGINE_ACTIVE"},
		{"its activity", wide("{Hostname=a, gpu=0, GPU_I_ID=1}"), gpu, `a device="0/1"`},
		{"names in braces", wide("{__name__=m, host=a}", "{__name__=n, host=a}"), metric, "measure=m value=1|measure=n value=2"},
		{"a counter", wide("node_cpu_seconds_total{instance=a}"), cpu, "error: |export its rate"},
		{"its rate", wide("{instance=a}"), cpu, "cpu a "},
		{"one heading twice", wide("a", "a"), cpu, `error: |headed "a"|--columns`},
		{"those renamed", wide("a", "a"), Options{Kind: "cpu", Columns: []string{"time", "a", "b"}}, "cpu b measure=load value=2"},
		{"hosts with --host", wide("a", "b"), Options{Kind: "cpu", Host: "c"}, "error: |leave out --host"},
		{"formatted", "Time,a\n10,1.5 GiB\n", metric, "error: |Formatted data"},
		{"idle without its measurement", "_time,_value,_field,host\n10,90,usage_idle,a\n", cpu, "measure=percent value=10"},
		{"idle in a column", "host,time,usage_idle,usage_user\na,10,90,7\n", Options{}, "measure=percent value=10"},
	})
}

func TestPlaceholdersAndValuesPastABound(t *testing.T) {
	const cpu = "cpu,cpu=cpu-total,host=a usage_idle=0,usage_system=0,usage_user="
	const dcgm = `DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="dcgm-exporter-x7k2p",%s="a"} 5 1000000000000` + "\n"
	var none Options
	checkReadings(t, []readingCase{
		{"no CPU state", cpu + "0 1000000000\n" + cpu + "100 2000000000\n", none, "value=100|used 1, skipped 1 (missing_value 1)"},
		{"MIG mode", "timestamp, index, mig.mode.current, utilization.gpu [%]\n10, 0, Enabled, 0 %\n10, 1, Disabled, 0 %\n",
			Options{Host: "a"}, `device="1"|used 1, skipped 1`},
		{"MIG mode of the only GPU", "timestamp, mig.mode.current, utilization.gpu [%]\n10, Enabled, 0 %\n20, Disabled, 5 %\n",
			Options{Host: "a"}, "value=5|used 1, skipped 1"},
		{"a pod in a table", "time,Hostname,pod,node,gpu,utilization\n10,p-1,p-1,a,0,5\n", none, "gpu a "},
		{"a pod in labels", fmt.Sprintf(dcgm, "kubernetes_node"), none, "gpu a "},
		{"a pod, as advised", fmt.Sprintf(dcgm, "machine"), Options{Columns: []string{"host=machine"}}, "gpu a "},
		{"a GPU", "time,host,gpu,utilization\n10,a,0,100.4\n20,a,0,-0.01\n30,a,0,-1\n40,a,0,255\n", none, "value=100\n|value=0\n|used 2,"},
		{"a MIG instance", `DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="0",GPU_I_ID="1",Hostname="a"} 1.004 1000000000000`, none, "value=100\n"},
		{"a CPU", "time,host,cpu_percent\n10,a,-0.02\n20,a,-1\n", none, "value=0\n|used 1,"},
		{"Telegraf's active share", "cpu,host=a usage_active=100.4 1000000000\n", none, "value=100\n"},
		{"a metric", "time,host,metric,value,min,max\n10,a,m,1.004,0,1\n20,a,m,1.02,0,1\n30,a,n,-1,0,5000\n", none, "value=1\n|used 1,"},
	})
}

func TestZonesThatAFileNames(t *testing.T) {
	in := func(zone string) Options { return Options{Host: "a", Input: decode.Settings{Timezone: zone}} }
	const row, midnight = ",load\n2026-06-15 09:00,1\n", "2026-06-15T00:00:00Z"
	const night = `{"time":"2026-10-25 02:00","load":1}` + "\n" + `{"time":"2026-10-25 02:00","load":2}` + "\n"
	checkReadings(t, []readingCase{
		{"an abbreviation", "Time (JST)" + row, in(""), `error: |"Time (JST)"|--timezone`},
		{"that, as advised", "Time (JST)" + row, in("Asia/Tokyo"), midnight},
		{"a suffix", "timestamp_jst" + row, in("Asia/Tokyo"), midnight},
		{"winter's abbreviation", "Time (EST)" + row, in("America/New_York"), "T13:00:00Z"},
		{"no brackets", "Time UTC+9" + row, in(""), midnight},
		{"another language", "Zeit (UTC+9)" + row, Options{Host: "a", Columns: []string{"time=Zeit (UTC+9)"}}, midnight},
		{"a title", "# Time zone: Asia/Tokyo\ntime" + row, in(""), midnight},
		{"beside another time", "time_jst,time,load\n2026-06-15 09:00,2026-06-15 00:00,1\n", in(""), midnight},
		{"the repeated hour in JSON", night, in("Europe/Berlin"), "T00:00:00Z cpu a measure=load value=1|T01:00:00Z cpu a measure=load value=2"},
	})
}

func TestAdviceOnOtherFormats(t *testing.T) {
	const ipmi, scraped, plain = "ipmi,host=a watts=3 1000000000\n", `ipmi{instance="a"} 3 1000000000000`, `{"time":1,"host":"a","watts":3}`
	mapped := func(metric, field string) Options {
		return Options{Input: decode.Settings{Mappings: []decode.Mapping{{Metric: metric, Field: field, Kind: "metric"}}}}
	}
	var none Options
	checkReadings(t, []readingCase{
		{"an unmapped metric", ipmi, none, "error: |ipmi,host=a watts=3|{metric: ipmi, field: watts, kind: metric}"},
		{"that, as advised", ipmi, mapped("ipmi", "watts"), "measure=ipmi_watts value=3"},
		{"from Prometheus", scraped, mapped("ipmi", ""), "measure=ipmi value=3"},
		{"in plain JSON", plain, mapped("", "watts"), "measure=watts value=3"},
		{"an error of Prometheus", `{"status":"error","error":"too many points"}`, none, "error: |too many points"},
		{"InfluxDB's JSON", "{\n\"results\": [\n{\n\"statement_id\": 0\n}]}", none, "error: |-format csv"},
		{"sadf -j", `{"sysstat": {"hosts": []}}`, none, "error: |sadf -d"},
		{"sadf -p", "a\t600\t2026-06-15 08:00:00 UTC\tall\t%idle\t90.00\n", none, "error: |sadf -d"},
		{"sar without its first line", "07:59:50 AM runq-sz ldavg-1\n08:00:00 AM 3 0.25\n", none, "error: |sadf -d"},
	})
}
