module example.com/explored

go 1.26
