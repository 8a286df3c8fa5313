maps: maps.example
books: books.example
