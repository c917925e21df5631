// Handles a request every 20 ms. With the argument "leak", each one leaves a goroutine waiting.
package main

import (
	"encoding/json"
	"os"
	"time"
)

func handle(leaks bool) {
	rows := make([]map[string]int, 300)
	for id := range rows {
		rows[id] = map[string]int{"id": id}
	}
	reply, _ := json.Marshal(rows)
	sent := make(chan []byte)
	go func() { sent <- reply }()
	if !leaks {
		<-sent
	}
}

func main() {
	for range time.Tick(20 * time.Millisecond) {
		handle(os.Args[1] == "leak")
	}
}
