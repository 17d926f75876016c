<?php
// The settings of all 25 wikis. The Host header picks one; a maintenance script names it in WIKI_HOST.
$state = getenv( 'WIKI_STATE' );
$host = $_SERVER['HTTP_HOST'] ?? getenv( 'WIKI_HOST' );
$wikis = json_decode( file_get_contents( "$state/wikis.json" ), true );
$wiki = $wikis[$host] ?? null;
if ( !$wiki ) {
	http_response_code( 404 );
	exit( "no such wiki\n" );
}

// The server's memory holds ids from the databases, which are wrong once those have been put back.
if ( PHP_SAPI !== 'cli' && @unlink( "$state/data/was-reset" ) ) {
	apcu_clear_cache();
}

$wgSitename = 'Wikipedia';
$wgLanguageCode = strtok( $host, '.' );
$wgServer = "//$host";
$wgCanonicalServer = "https://$host";
$wgScriptPath = '/w';
$wgArticlePath = '/wiki/$1';
$wgSecretKey = str_repeat( 'only-for-tests-', 5 );
$wgRightsUrl = 'https://creativecommons.org/licenses/by-sa/4.0/';
$wgRightsText = 'Creative Commons Attribution-Share Alike 4.0';
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = false;
$wgDebugLogGroups['exception'] = "$state/exception.log";
$wgMiserMode = true; // as on Wikipedia: it changes how allpages filters and continues
wfLoadSkin( 'Vector' );

$wgDBtype = 'sqlite';
$wgDBname = $wiki['id'];
$wgSQLiteDataDir = "$state/data";
$wgDBservers = [ [
	'type' => 'sqlite', 'dbname' => $wgDBname, 'dbDirectory' => $wgSQLiteDataDir, 'load' => 1,
	'variables' => [ 'synchronous' => 'OFF' ],
] ];
$wgJobRunRate = 0;
$wgForceDeferredUpdatesPreSend = true; // or they overlap with the next request

// Inside a wiki's own SQLite file, renders that overlap lock each other out and answer 500.
$wgObjectCaches[CACHE_DB] = [
	'class' => SqlBagOStuff::class,
	'purgePeriod' => 0,
	'server' => [
		'type' => 'sqlite', 'dbname' => "{$wgDBname}_cache", 'dbDirectory' => $wgSQLiteDataDir, 'tablePrefix' => '',
		'trxMode' => 'IMMEDIATE', 'flags' => 0, 'variables' => [ 'synchronous' => 'OFF' ],
	],
];
// Each page is rendered once, when it is saved. From ten years on, MediaWiki would read the time as a date.
$wgMainCacheType = CACHE_NONE;
$wgParserCacheType = CACHE_DB;
$wgParserCacheExpireTime = 9 * 365 * 86400;
$wgInvalidateCacheOnLocalSettingsChange = false;
$wgCacheDirectory = getenv( 'WIKI_HOME' ) . '/messages';
$wgLocalisationCacheConf['store'] = 'array';

// Under the limit on saving, so that a test can save a page that Parsoid refuses.
$wgParsoidSettings['wt2htmlLimits']['wikitextSize'] = 1 << 20;

foreach ( $wiki['namespaces'] as $number => $names ) {
	if ( $number === NS_PROJECT ) {
		$wgMetaNamespace = $names[0];
	} elseif ( $number >= 100 ) {
		$wgExtraNamespaces[$number] = $names[0];
		$wgNamespacesWithSubpages[$number] = true;
	}
	$wgNamespaceAliases += array_fill_keys( array_slice( $names, 1 ), $number );
}

// Only the tests' private socket can edit, and it needs no account.
$editor = isset( $_SERVER['WIKI_EDITOR'] ) || PHP_SAPI === 'cli';
foreach ( [ 'edit', 'createpage', 'move', 'delete', 'noratelimit' ] as $right ) {
	$wgGroupPermissions['*'][$right] = $editor;
}

// Seven in eight links to articles are blue, as if those existed.
$wgHooks['TitleIsAlwaysKnown'][] = static function ( $title, &$isKnown ) {
	if ( $title->inNamespace( NS_MAIN ) && crc32( $title->getDBkey() ) % 8 ) {
		$isKnown = true;
	}
};

// A test can put a wiki's clock ahead, by the seconds in this file.
if ( is_file( "$state/data/$wgDBname.ahead" ) ) {
	$ahead = (int)file_get_contents( "$state/data/$wgDBname.ahead" );
	Wikimedia\Timestamp\ConvertibleTimestamp::setFakeTime( static fn () => time() + $ahead );
}

// [[el:Title]] is a language link.
$wgInterwikiCache = [];
foreach ( array_keys( $wikis ) as $other ) {
	$wgInterwikiCache['__global:' . strtok( $other, '.' )] = "1 https://$other/wiki/$1";
}
