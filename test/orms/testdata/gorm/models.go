package main

import (
	"time"

	"gorm.io/gorm"
)

type Author struct {
	ID    uint
	Name  string `gorm:"size:40;uniqueIndex;not null;comment:as printed"`
	Books []Book
	Notes []Note `gorm:"polymorphic:Owner"`
}

type Book struct {
	ID        uint
	AuthorID  uint
	Author    *Author
	Title     string         `gorm:"size:80;index:by_title,sort:desc"`
	Price     float64        `gorm:"type:decimal(8,2);check:price >= 0"`
	InPrint   bool           `gorm:"default:true"`
	Details   map[string]int `gorm:"serializer:json;type:json"`
	Cover     []byte
	Published time.Time
	DeletedAt gorm.DeletedAt `gorm:"index" json:"-"`
	Tags      []Tag          `gorm:"many2many:shelving"`
}

type Tag struct {
	ID    uint
	Label string `gorm:"size:20;unique"`
	Uses  int    `gorm:"default:0"`
}

type Note struct {
	ID, OwnerID uint
	OwnerType   string `gorm:"size:20"`
	Body        string `gorm:"size:20"`
}

// LaterNote is Note in the application's next release.
type LaterNote struct {
	ID, OwnerID uint
	OwnerType   string `gorm:"size:40;not null;default:authors"`
	Body        string `gorm:"size:200;index"`
	Stars       *int
}

func (LaterNote) TableName() string { return "notes" }

type Member struct {
	ID    uint
	Name  string
	Email *string
}
