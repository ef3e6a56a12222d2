// Command gorm uses GORM, over pgx or go-sql-driver, and prints the result of each step.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

var isPostgres = os.Getenv("DB_ENGINE") == "postgres"

func main() {
	dialect := mysql.Open(os.ExpandEnv("$DB_USER:$DB_PASSWORD@tcp($DB_HOST:$DB_PORT)/$DB_NAME?charset=utf8mb4&parseTime=true"))
	if isPostgres {
		dialect = postgres.Open(os.ExpandEnv("host=$DB_HOST port=$DB_PORT user=$DB_USER password=$DB_PASSWORD dbname=$DB_NAME TimeZone=UTC"))
	}
	db, err := gorm.Open(dialect, &gorm.Config{Logger: logger.Discard, TranslateError: true})
	if err != nil {
		log.Fatal(err)
	}
	outcome := "ok"
	for _, s := range steps {
		result, err := s.work(db)
		if err != nil {
			outcome = "failed"
			log.Println(s.name, err)
		}
		text, _ := json.Marshal(result)
		fmt.Printf("%s: %s\n", s.name, strings.ReplaceAll(string(text), os.Getenv("DB_NAME"), "DATABASE"))
	}
	fmt.Println(outcome)
}
