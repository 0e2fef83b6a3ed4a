package sums

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

var total int

func BenchmarkSum(b *testing.B) {
	text, err := os.ReadFile("size")
	if err != nil {
		b.Fatal(err)
	}
	size, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		b.Fatal(err)
	}
	// This lands inside the row that Go prints.
	fmt.Println("summing", size, "numbers")
	b.SetBytes(1 << 20)
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		for number := 0; number < size; number++ {
			total += number
		}
	}
}
