<?php
// A maintenance script that saves many pages in one process, then runs the jobs that this queued.
// Its input is a JSON object of title: wikitext, where null deletes the page.

use MediaWiki\CommentStore\CommentStoreComment;
use MediaWiki\Content\ContentHandler;
use MediaWiki\Title\Title;
use MediaWiki\User\User;
use Wikimedia\Timestamp\ConvertibleTimestamp;

class SavePages extends Maintenance {
	public function __construct() {
		parent::__construct();
		$this->addOption( 'since', 'Date the edits an hour apart from this Unix time on', false, true );
	}

	public function execute() {
		$services = $this->getServiceContainer();
		$user = User::newSystemUser( User::MAINTENANCE_SCRIPT_USER, [ 'steal' => true ] );
		$time = (int)$this->getOption( 'since' );
		foreach ( json_decode( file_get_contents( 'php://stdin' ), true ) as $name => $text ) {
			if ( $time ) {
				ConvertibleTimestamp::setFakeTime( $time += 3600 );
			}
			$title = Title::newFromTextThrow( (string)$name );
			$page = $services->getWikiPageFactory()->newFromTitle( $title );
			if ( $text === null ) {
				$status = $services->getDeletePageFactory()->newDeletePage( $page, $user )->deleteUnsafe( '' );
			} else {
				$updater = $page->newPageUpdater( $user )->setContent( 'main', ContentHandler::makeContent( $text, $title ) );
				$updater->saveRevision( CommentStoreComment::newUnsavedComment( '' ), EDIT_SUPPRESS_RC );
				$status = $updater->getStatus();
			}
			if ( !$status->isOK() ) {
				$this->fatalError( "$name: $status" );
			}
		}
		$services->getJobRunner()->run( [] );
	}
}

return SavePages::class;
