# Turns numbered_events.txt into the schema of FtraceEvent.

BEGIN {
  split("i32 i64 u32 u64 str bytes sym", short_names)
  split("int32 int64 uint32 uint64 string bytes uint64", proto_names)
  for (i in short_names) declaration[short_names[i]] = "optional " proto_names[i]
  declaration["u64s"] = "repeated uint64"

  print "syntax = \"proto2\";"
  print "package perfetto.protos;"
  print "import \"protos/ftrace_generic.proto\";"
}

/^[^#]/ {
  print "message Payload" $2 " {"
  for (i = 4; i <= NF; i++) {
    split($i, field, ":")
    print "  " declaration[field[2]] " " field[3] " = " field[1] ";"
  }
  print "}"
  payloads = payloads "  optional Payload" $2 " " $3 " = " $2 ";\n"
}

END {
  print "message FtraceEvent {"
  print "  optional uint64 timestamp = 1;"
  print "  optional uint32 pid = 2;"
  print "  optional uint32 common_flags = 5;"
  print "  optional GenericFtraceEvent generic = 327;"
  print "  optional KprobeEvent kprobe_event = 542;"
  print payloads "}"
}
