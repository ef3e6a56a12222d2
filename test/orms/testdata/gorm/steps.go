package main

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

type step struct {
	name string
	work func(*gorm.DB) (any, error)
}

// finds is a step that reads rows into a T.
func finds[T any](name string, query func(*gorm.DB) *gorm.DB) step {
	return step{name, func(db *gorm.DB) (any, error) {
		var rows []T
		err := query(db).Find(&rows).Error
		return rows, err
	}}
}

// changes is a step that counts the rows that it changed.
func changes(name string, write func(*gorm.DB) *gorm.DB) step {
	return step{name, func(db *gorm.DB) (any, error) {
		done := write(db)
		return done.RowsAffected, done.Error
	}}
}

type row = map[string]any

func byID(db *gorm.DB) *gorm.DB { return db.Order("id") }

var steps = []step{
	{"migrate", func(db *gorm.DB) (any, error) { return nil, db.AutoMigrate(&Author{}, &Book{}, &Tag{}, &Note{}) }},
	{"migrate again", func(db *gorm.DB) (any, error) { return nil, db.AutoMigrate(&Author{}, &Book{}, &Tag{}, &Note{}) }},
	{"create", create},
	{"introspect", introspect},
	finds[Book]("conditions", func(db *gorm.DB) *gorm.DB {
		return byID(db).Where(&Book{InPrint: true}).Where(db.Where("title LIKE ?", "%book 1%").Or("price BETWEEN ? AND ?", 8, 9)).Not([]int{1})
	}),
	finds[Book]("tuples", func(db *gorm.DB) *gorm.DB { return byID(db).Where("(id, author_id) IN ?", [][]any{{1, 1}, {4, 2}}) }),
	finds[Author]("preload", func(db *gorm.DB) *gorm.DB {
		return byID(db).Preload("Books", byID).Preload("Books.Tags", byID).Preload("Notes").Limit(2).Offset(1)
	}),
	finds[Book]("joins", func(db *gorm.DB) *gorm.DB { return db.Joins("Author").Order("books.id").Limit(4) }),
	finds[row]("groups", func(db *gorm.DB) *gorm.DB {
		return db.Model(&Book{}).Select("author_id, avg(price) AS mean").Group("author_id").Having("count(*) > ?", 1).Order("author_id")
	}),
	finds[row]("windows over a subquery", func(db *gorm.DB) *gorm.DB {
		ranked := db.Model(&Book{}).Select("id, rank() OVER (PARTITION BY author_id ORDER BY price DESC) AS place")
		return byID(db).Table("(?) AS ranked", ranked).Where("place = @place", sql.Named("place", 1))
	}),
	finds[row]("json and dates", func(db *gorm.DB) *gorm.DB {
		pages := "json_extract(details, '$.pages')"
		if isPostgres {
			pages = "details ->> 'pages'"
		}
		return byID(db).Model(&Book{}).Select(pages+" AS pages, extract(year FROM published) AS y").Where("published < ?", time.Date(2022, 1, 1, 0, 0, 0, 0, time.UTC))
	}),
	finds[Tag]("prepared", func(db *gorm.DB) *gorm.DB { return byID(db.Session(&gorm.Session{PrepareStmt: true})).Distinct() }),
	{"batches", batches},
	changes("upsert", func(db *gorm.DB) *gorm.DB {
		conflict := clause.OnConflict{Columns: []clause.Column{{Name: "label"}}, DoUpdates: clause.AssignmentColumns([]string{"uses"})}
		return db.Clauses(conflict).Create(&Tag{Label: "new", Uses: 5})
	}),
	changes("save", func(db *gorm.DB) *gorm.DB { return db.Save(&[]Tag{{ID: 2, Label: "old", Uses: 6}}) }),
	changes("first or create", func(db *gorm.DB) *gorm.DB { return db.FirstOrCreate(&Tag{}, Tag{Label: "found"}) }),
	changes("update", func(db *gorm.DB) *gorm.DB {
		return db.Model(&Book{}).Where("author_id IN (?)", db.Model(&Author{}).Select("id").Where("id < ?", 3)).Update("price", gorm.Expr("price + ?", 1))
	}),
	changes("soft delete", func(db *gorm.DB) *gorm.DB { return db.Delete(&Book{}, 2) }),
	{"returning", func(db *gorm.DB) (any, error) {
		var gone []Tag
		err := db.Clauses(clause.Returning{}).Where("label = ?", "bulk 7").Delete(&gone).Error
		return gone, err
	}},
	{"associations", func(db *gorm.DB) (any, error) {
		err := db.Model(&Book{ID: 3}).Association("Tags").Replace(&Tag{ID: 2, Label: "old"})
		return db.Model(&Book{ID: 3}).Association("Tags").Count(), err
	}},
	{"transactions", transactions},
	{"masked column", maskedColumn},
	{"migration", migration},
	{"drop tables", func(db *gorm.DB) (any, error) {
		return nil, db.Migrator().DropTable(&Author{}, &Book{}, &Tag{}, &Note{}, "shelving")
	}},
}

func create(db *gorm.DB) (any, error) {
	tags := []Tag{{Label: "new"}, {Label: "old"}, {Label: "odd"}}
	err := db.Create(&tags).Error
	authors := make([]Author, 4)
	for a := range authors {
		authors[a] = Author{Name: fmt.Sprint("Zoë O'Author ", a+1), Notes: []Note{{Body: "noted"}}}
		for b := range 3 {
			authors[a].Books = append(authors[a].Books, Book{
				Title: fmt.Sprintf("100%% book %d.%d", a+1, b+1), Price: float64(a*10+b+11) / 4, Details: map[string]int{"pages": 100*b + a},
				Cover: []byte{0, 39, 92, 200}, Published: time.Date(2021+b, time.Month(a+1), 5, 12, 0, 0, 0, time.UTC), Tags: tags[:b+1],
			})
		}
	}
	return authors, errors.Join(err, db.Create(&authors).Error)
}

func introspect(db *gorm.DB) (any, error) {
	m := db.Migrator()
	found, tablesErr := m.GetTables()
	columns, columnsErr := m.ColumnTypes(&Book{})
	for _, c := range columns {
		kind, _ := c.ColumnType()
		found = append(found, c.Name()+" "+kind)
	}
	indexes, indexesErr := m.GetIndexes(&Book{})
	for _, index := range indexes {
		found = append(found, index.Name())
	}
	slices.Sort(found)
	return []any{found, m.CurrentDatabase(), m.HasConstraint(&Author{}, "Books")}, errors.Join(tablesErr, columnsErr, indexesErr)
}

func batches(db *gorm.DB) (any, error) {
	tags := make([]Tag, 300)
	for i := range tags {
		tags[i].Label = fmt.Sprint("bulk ", i)
	}
	err := db.CreateInBatches(tags, 128).Error
	var last []uint
	read := db.FindInBatches(&tags, 64, func(*gorm.DB, int) error {
		last = append(last, tags[len(tags)-1].ID)
		return nil
	})
	return last, errors.Join(err, read.Error)
}

func transactions(db *gorm.DB) (any, error) {
	var book Book
	var duplicate bool
	err := db.Transaction(func(tx *gorm.DB) error {
		err := tx.Clauses(clause.Locking{Strength: "UPDATE", Options: "SKIP LOCKED"}).First(&book).Error
		duplicate = errors.Is(tx.Transaction(func(inner *gorm.DB) error { return inner.Create(&Tag{Label: "new"}).Error }), gorm.ErrDuplicatedKey)
		return errors.Join(err, tx.Model(&book).Update("title", "changed").Error)
	}, &sql.TxOptions{Isolation: sql.LevelSerializable})
	readErr := db.Transaction(func(tx *gorm.DB) error { return tx.First(&book).Error }, &sql.TxOptions{ReadOnly: true})
	return []any{book, duplicate}, errors.Join(err, readErr)
}

func maskedColumn(db *gorm.DB) (any, error) {
	var members []Member
	if err := byID(db).Find(&members).Error; err != nil {
		return nil, err
	}
	if email := *members[0].Email; strings.HasPrefix(email, "anon_") != (os.Getenv("MASKED") == "1") {
		return nil, errors.New(email)
	}
	return &members[1], db.Model(&members[1]).Update("name", "deux").Error
}

func migration(db *gorm.DB) (any, error) {
	m := db.Migrator()
	var rows []row
	err := errors.Join(
		m.AutoMigrate(&LaterNote{}), m.RenameColumn(&LaterNote{}, "stars", "score"), m.RenameIndex(&LaterNote{}, "idx_notes_body", "by_body"),
		m.DropIndex(&LaterNote{}, "by_body"), m.DropColumn(&LaterNote{}, "owner_id"), m.DropConstraint(&Book{}, "chk_books_price"),
		m.CreateView("cheap", gorm.ViewOption{Replace: true, Query: db.Model(&Book{}).Select("id, title").Where("price < ?", 5)}),
		byID(db).Table("cheap").Find(&rows).Error, m.DropView("cheap"))
	return rows, err
}
