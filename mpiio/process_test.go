package mpiio_test

func runHelperRank() {}
