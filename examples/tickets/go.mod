module example.com/tickets

go 1.26.7
