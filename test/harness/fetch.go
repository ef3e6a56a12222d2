package harness

import (
	"io"
	"net/http"
)

// A Response has been read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Fetch sends a request, and reads its response.
func Fetch(client *http.Client, request *http.Request) (Response, error) {
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(body)}, err
}
