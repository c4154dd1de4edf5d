package erase

var ShortenLifetime = shortenLifetime
